/*
*/ #if A
x /*
*/ #if B
# /*
*/ include /*
*/ <a.h> /*
*/ <b.h>
int live;
