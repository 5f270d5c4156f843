#include "base/version.h"

#include "base/cleanup.h"
#include "base/release.h"
#include "tests/support/test.h"

static int compare_versions(const char *a, const char *b, VersionScheme scheme) {
  SCOPED(buffer_free) Buffer a_key = {}, b_key = {};
  version_append_key(&a_key, a, scheme);
  version_append_key(&b_key, b, scheme);
  return version_compare_keys(text_from_buffer(&a_key), text_from_buffer(&b_key));
}

static void assert_ascending(VersionScheme scheme, const char *const *versions) {
  for (size_t i = 0; versions[i]; i++)
    for (size_t j = i + 1; versions[j]; j++)
      ck_assert_msg(compare_versions(versions[i], versions[j], scheme) < 0 &&
                        compare_versions(versions[j], versions[i], scheme) > 0,
                    "%s does not precede %s", versions[i], versions[j]);
}
#define ASSERT_ASCENDING(scheme, ...)                                                              \
  assert_ascending(scheme, (const char *[]){__VA_ARGS__, nullptr})

START_TEST(debian_versions_follow_dpkg) {
  ASSERT_ASCENDING(VERSION_DEBIAN, "1.0~~", "1.0~~a", "1.0~", "1.0~rc1-9", "1.0", "1.0-1~bpo1",
                   "1.0-1", "1.0-1+deb12u1", "1.0-2", "1.0-10", "1.0a-1", "1.0+dfsg-1", "1.0-rc1-1",
                   "1.0.1", "1.9", "1.10", "99999999999999999999998", "99999999999999999999999",
                   "1:0.1", "10:0");
  ck_assert_int_eq(compare_versions("0:1.01-0", "1.1", VERSION_DEBIAN), 0);
}
END_TEST

START_TEST(crate_versions_follow_semver) {
  ASSERT_ASCENDING(VERSION_SEMVER, "0.9.0", "0.10.0", "1.0.0-2", "1.0.0-10", "1.0.0-Z", "1.0.0-a",
                   "1.0.0-a.1", "1.0.0-a.b", "1.0.0-a-b", "1.0.0-rc.9", "1.0.0-rc.10", "1.0.0-rc10",
                   "1.0.0-rc9", "1.0.0", "1.0.1+a-b");
  ck_assert_int_eq(compare_versions("1.0.0+a-1", "1.0.0+b", VERSION_SEMVER), 0);
}
END_TEST

START_TEST(rpm_release_is_compared_after_the_version) {
  ASSERT_ASCENDING(version_get_scheme("a.src.rpm"), "3.3~rc1-5", "3.3-9.el9", "3.3-10.el9",
                   "3.3a-1", "3.3.1-1");
}
END_TEST

START_TEST(other_versions_have_prereleases) {
  ASSERT_ASCENDING(VERSION_GENERIC, "1.1.1", "1.1.1a", "1.1.1w", "v1.2-dev", "1.2alpha2",
                   "1.2-beta.1", "1.2-RC2", "1.2.rc10", "1.2", "1.2p1", "v1.2.1", "1.10", "v2");
}
END_TEST

START_TEST(names_split_into_project_and_version) {
  static const struct {
    const char *name, *origin, *project, *version;
  } CASES[] = {
      {"serde-1.0.200", "/m/serde-1.0.200.crate", "serde", "1.0.200"},
      {"sha-1-0.10.1", "/m/sha-1-0.10.1.crate", "sha-1", "0.10.1"},
      {"x86_64-0.1.0-rc.1+a_1.2", "/x86_64-0.1.0-rc.1+a_1.2.crate", "x86_64", "0.1.0-rc.1+a_1.2"},
      {"zlib_1.3.1.orig", "/m/zlib_1.3.1.orig.tar.xz", "zlib", "1.3.1"},
      {"zlib_1.3-1.debian", "/m/zlib_1.3-1.debian.tar.xz", "zlib.debian", "1.3-1"},
      {"gtk-2.0_24.orig-doc", "/m/gtk-2.0_24.orig-doc.tar.xz", "gtk-2.0.orig-doc", "24"},
      {"libz-dev_1.3-1_amd64", "/m/libz-dev_1.3-1_amd64.deb", "libz-dev", "1.3-1"},
      {"less-590-2.el9", "/m/less-590-2.el9.src.rpm", "less", "590-2.el9"},
      {"java-1.8.0-jdk-1.8.0.3-1", "/m/java-1.8.0-jdk-1.8.0.3-1.src.rpm", "java-1.8.0-jdk",
       "1.8.0.3-1"},
      {"repo@v2", "/m/repo@v2", "repo", "v2"},
      {"repo@release/2.1", "/m/repo@release/2.1", "repo", "release/2.1"},
      {"boost_1_82_0", "/m/boost_1_82_0.zip", "boost", "1_82_0"},
      {"tzdata-2024a", "/m/tzdata-2024a.tar.gz", "tzdata", "2024a"},
      {"b/zlib-1.3.tar.gz", "/m/b/zlib-1.3.tar.gz", "zlib", "1.3"},
      {"zlib", "/m/zlib-1.3.tar.gz", "zlib", "1.3"},
      {"x86_64", "/a@b/x86_64", "x86_64", nullptr},
      {"part-001", "/m/part-001.tar", "part-001", nullptr},
      {"case-1.2.c", "/m/case-1.2.c", "case-1.2.c", nullptr},
      {"1.2", "/m/1.2.tar", "1.2", nullptr},
  };
  SCOPED(arena_free) Arena strings = {};
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Release release = release_parse(CASES[i].name, CASES[i].origin, false, &strings);
    ck_assert_str_eq(release.project, CASES[i].project);
    ck_assert_pstr_eq(release.version, CASES[i].version);
  }
  Release named = release_parse("z-1.0", "/m/zlib-1.3.tar.gz", true, &strings);
  ck_assert_str_eq(named.project, "z-1.0");
  ck_assert_str_eq(named.version, "1.3");
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, debian_versions_follow_dpkg);
  tcase_add_test(tests, crate_versions_follow_semver);
  tcase_add_test(tests, rpm_release_is_compared_after_the_version);
  tcase_add_test(tests, other_versions_have_prereleases);
  tcase_add_test(tests, names_split_into_project_and_version);
}
