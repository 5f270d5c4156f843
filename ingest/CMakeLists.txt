pkg_check_modules(UNPACKERS REQUIRED IMPORTED_TARGET GLOBAL libarchive libdeflate libisal liblz4 liblzma libzstd)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3) # here, for its JSON parser
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
pkg_check_modules(GIT REQUIRED libgit2) # headers only; the library is loaded at run time
find_package(BZip2 REQUIRED GLOBAL)

lexmill_module(ingest base PkgConfig::UNPACKERS PkgConfig::CRYPTO PkgConfig::SQLITE BZip2::BZip2 ${CMAKE_DL_LIBS})
target_include_directories(ingest SYSTEM PRIVATE ${GIT_INCLUDE_DIRS})
