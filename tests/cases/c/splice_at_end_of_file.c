int a; // ends in a splice\
