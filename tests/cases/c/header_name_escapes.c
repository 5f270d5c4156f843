#include <a\>b>
#include "a\"b"
#include <>
#include ""
#include L"a"
#import <a\\>b>
#embed <a> limit(1) <b>
