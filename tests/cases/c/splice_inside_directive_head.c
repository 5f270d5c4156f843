%\
:\
 inc\
lude\
 <a\
.h>
\
#\
# if
#el\
if\
def X
