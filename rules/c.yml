# Starter rules for C. See docs/rules.md. `lexmill scan --rules rules/ --test` checks the examples.

id: unchecked-allocation
language: c
severity: warning
message: $P is dereferenced without a NULL check after its allocation
pattern:
  - $P = malloc($$$); $... $P->$_
  - $P = calloc($$$); $... $P->$_
  - $P = kmalloc($$$); $... $P->$_
  - $P = kzalloc($$$); $... $P->$_
  - $P = kcalloc($$$); $... $P->$_
not-containing:
  - '!$P'
  - $P ==
  - $P !=
  - == $P
  - '!= $P'
  - $P &&
  - '&& $P'
  - $P ?
  - if ($P)
  - likely($P)
  - assert($P)
  - $P, NULL
  - IS_ERR_OR_NULL($P)
  - __GFP_NOFAIL
tests:
  match:
    - 'void f(void) { struct s *p = malloc(sizeof *p); p->x = 1; }'
    - 'void f(void) { d->p = kzalloc(8, GFP_KERNEL); if (n) { g(d->p->x); } }'
  no-match:
    - 'void f(void) { p = malloc(8); if (!p) return; p->x = 1; }'
    - 'void f(void) { p = calloc(1, 8); if (p != NULL) p->x = 1; }'
    - 'void f(void) { p = malloc(8); } void g(void) { p->x = 1; }'
---
id: use-after-free
language: c
severity: error
message: $P is dereferenced after it is freed
pattern:
  - free($P); $... $P->$_
  - kfree($P); $... $P->$_
not-containing:
  - $P =
  - '&$P'
  - return $$$;
  - goto
  - break
  - continue
  - else
  - for
  - ${_~\w*for_each\w*}
not-preceded-by: ['->', '.']
tests:
  match:
    - 'int f(struct s *p) { free(p); return p->x; }'
    - 'void f(struct s *p) { kfree(p); if (debug) { printk("%d", p->x); } }'
  no-match:
    - 'void f(struct s *p) { free(p); p = next(); p->x = 1; }'
    - 'void f(struct s *p) { if (bad) { free(p); return; } p->x = 1; }'
    - 'void f(struct s *p) { ops->free(p); p->x = 1; }'
    - 'void f(struct s *p) { free(p); list_for_each_entry(p, &list, node) g(p->x); }'
    - 'void f(struct s *p) { free(p->name); p->size = 0; }'
---
id: double-free
language: c
severity: error
message: $P is freed twice
pattern:
  - free($P); $... free($P)
  - kfree($P); $... kfree($P)
not-containing: [$P =, '&$P', return, goto, break, continue, else, for, while, '${_~\w*for_each\w*}']
not-preceded-by: ['->', '.']
tests:
  match: ['void f(char *p) { free(p); log(); free(p); }']
  no-match:
    - 'void f(char *p) { free(p); p = NULL; free(p); }'
    - 'int f(char *p) { free(p); return 0; error: free(p); return -1; }'
---
id: copy-into-array
language: c
severity: warning
message: the copy into the fixed-size array $B has the variable length $N
pattern:
  - memcpy($B, $_, $N)
  - memmove($B, $_, $N)
  - strncpy($B, $_, $N)
inside: char $B[$_] $...
where: {N: '[a-z_](\w|\.|->)*|strlen\(.*'}
not-inside: 'char $B[$_] $... if ($... $N $...) $...'
tests:
  match:
    - 'void f(char *s, int n) { char buf[8]; memcpy(buf, s, n); }'
    - 'void f(char *s) { unsigned char buf[8] = {0}, c; if (s) { strncpy(buf, s, strlen(s)); } }'
  no-match:
    - 'void f(char *s) { char buf[8]; memcpy(buf, s, sizeof buf); }'
    - 'void f(char *s, int n) { char buf[8]; if (n > 8) return; memcpy(buf, s, n); }'
    - 'void g(void) { char buf[8]; } void f(char *buf, char *s, int n) { memcpy(buf, s, n); }'
---
id: unbounded-string-copy
language: c
severity: warning
message: $S is copied into the fixed-size array $B with no length limit
pattern:
  - strcpy($B, $S)
  - strcat($B, $S)
inside: char $B[$_] $...
where: {S: '[^"].*'}
tests:
  match: ['void f(char *name) { char path[64]; strcpy(path, name); }']
  no-match:
    - 'void f(void) { char path[64]; strcpy(path, "/tmp"); }'
    - 'void f(char *name) { char *path = malloc(strlen(name) + 1); strcpy(path, name); }'
---
id: unbounded-input
language: c
severity: error
message: this reads a string with no length limit
pattern:
  - gets($B)
  - scanf(${_:string~.*%s.*}, $$$)
  - fscanf($_, ${_:string~.*%s.*}, $$$)
where: {B: '(?!char\b).*'}
tests:
  match: ['void f(void) { gets(line); }', 'void f(void) { scanf("%d %s", &n, word); }']
  no-match: ['char *gets(char *s);', 'void f(void) { scanf("%15s", word); }']
---
id: variable-format-string
language: c
severity: warning
message: the variable $F is a format string with no arguments; pass it after "%s"
pattern:
  - printf($F)
  - fprintf($_, $F)
  - sprintf($_, $F)
  - syslog($_, $F)
where: {F: '[a-z](\w|\.|->|\[\w*\])*'}
tests:
  match: ['int main(int argc, char **argv) { printf(argv[1]); }']
  no-match: ['void f(char *s) { printf("%s", s); fprintf(stderr, USAGE); printf("done"); }']
---
id: realloc-loses-pointer
language: c
severity: warning
message: if the reallocation fails, $P is overwritten and its memory leaks
pattern:
  - $P = realloc($P, $$$)
  - $P = krealloc($P, $$$)
tests:
  match: ['void f(struct v *v) { v->items = realloc(v->items, 2 * v->size); }']
  no-match: ['void f(struct v *v) { void *items = realloc(v->items, 2 * v->size); }']
---
id: size-of-pointer
language: c
severity: error
message: sizeof($P) is the size of the pointer, not of its target
pattern:
  - $P = malloc(sizeof($P))
  - $P = calloc($_, sizeof($P))
  - $P = kmalloc(sizeof($P), $_)
  - $P = kzalloc(sizeof($P), $_)
tests:
  match: ['void f(void) { struct s *p = malloc(sizeof(p)); }']
  no-match: ['void f(void) { struct s *p = malloc(sizeof(*p)); }']
---
id: allocation-size-overflow
language: c
severity: note
message: the product of $A and $B can overflow; use an allocator that takes a count and a size
pattern:
  - malloc($A * $B)
  - kmalloc($A * $B, $_)
not-containing: ['(${_:number} * sizeof', '(sizeof($_) * ${_:number}']
tests:
  match: ['void f(size_t n) { p = malloc(n * sizeof(*p)); }']
  no-match: ['void f(size_t n) { p = calloc(n, sizeof(*p)); q = malloc(4 * sizeof(int)); }']
---
id: accumulated-snprintf
language: c
severity: note
message: snprintf returns the untruncated length, so $N can exceed the size of the buffer
pattern: $N += snprintf($_ + $N, $_ - $N, $$$)
tests:
  match: ['void f(void) { n += snprintf(buf + n, size - n, "%s", name); }']
  no-match: ['void f(void) { n += scnprintf(buf + n, size - n, "%s", name); }']
---
id: unchecked-user-copy
language: c
severity: warning
message: the result of copy_from_user is ignored, so a partial copy goes unnoticed
pattern: copy_from_user($$$);
not-preceded-by: ['${_~=|\|=|\+=|\|\||&&|\?|return|long|int}']
tests:
  match: ['long f(void) { copy_from_user(&request, arg, sizeof request); return 0; }']
  no-match:
    - 'long f(void) { if (copy_from_user(&request, arg, 8)) return -EFAULT; }'
    - 'long f(void) { left = copy_from_user(&request, arg, 8); return copy_from_user(p, q, 8); }'
---
id: variable-shell-command
language: c
severity: warning
message: the shell interprets $C, which is not a constant
pattern:
  - system($C)
  - popen($C, $_)
where: {C: '[a-z](\w|\.|->|\[\w*\])*'}
tests:
  match: ['void f(char *command) { system(command); }']
  no-match: ['void f(void) { system("sync"); }', 'int system(const char *command);']
---
id: predictable-temporary-file
language: c
severity: warning
message: another process can create this file between naming and opening it; use mkstemp
pattern: [tmpnam($A), mktemp($A), 'tempnam($A, $_)']
where: {A: '(?!char\b|const\b).*'}
tests:
  match: ['void f(void) { FILE *file = fopen(tmpnam(NULL), "w"); }']
  no-match: ['void f(void) { int descriptor = mkstemp(path); }', 'char *mktemp(char *template);']
