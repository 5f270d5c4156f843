## a
%:%: a
# .5
# "s"
#iff
#IF
#if$
#sccs "a"
#ident "a"
# # if
#include_nextx <a>
# /* open