#!/* open
[a]
