R"0123456789abcdef(a)0123456789abcde")0123456789abcdef" R"$@`(a)$@`" R""(a)")"" xR"(a)"
#define A R"(
#if 0
)" 1
#include R"(a)"
