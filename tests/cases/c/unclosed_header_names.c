#include <<a
#include <=
#include <:
#include <a\>
#include "a
#include <a /* >
#include <b /*
*/ <c>
