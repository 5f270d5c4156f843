char *s = "a\\
"still inside", c = '\\
n';
"open\

int live;
