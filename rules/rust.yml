# Starter rules for Rust. See docs/rules.md. `lexmill scan --rules rules/ --test` checks the examples.

id: undocumented-unsafe-block
language: rust
severity: note
message: this unsafe block has no SAFETY comment
pattern: unsafe { $$$ }
not-preceded-by: ${_:comment~(?is).*SAFETY.*}
not-containing: unsafe { ${_:comment~(?is).*SAFETY.*}
tests:
  match:
    - 'fn f() { let a = unsafe { *p }; }'
    - |
      fn f() {
          // SAFETY: p is valid.
          unsafe { *p };
          unsafe { *q };
      }
  no-match:
    - |
      fn f() {
          // SAFETY: p is valid
          // and aligned.
          let a = g(1, unsafe { *p });
      }
---
id: undocumented-unsafe-impl
language: rust
severity: note
message: this unsafe impl has no SAFETY comment
pattern: unsafe impl
not-preceded-by: ['${_:comment~(?is).*SAFETY.*}', '${_:doc_comment~(?is).*SAFETY.*}']
tests:
  match: ['unsafe impl Send for Handle {}']
  no-match: ['/* SAFETY: the handle is never shared. */ #[cfg(unix)] unsafe impl Send for Handle {}']
---
id: length-before-initialization
language: rust
severity: error
message: set_len exposes the uninitialized elements of $V
pattern:
  - $V = Vec::with_capacity($_); $... $V.set_len($_)
not-containing: [$V.as_mut_ptr(), $V.spare_capacity_mut()]
tests:
  match: ['fn f(n: usize) { let mut v = Vec::with_capacity(n); unsafe { v.set_len(n) }; }']
  no-match:
    - 'fn f(n: usize) { let mut v = Vec::with_capacity(n); unsafe { fill(v.as_mut_ptr()); v.set_len(n) } }'
---
id: uninitialized-value
language: rust
severity: error
message: producing an uninitialized value is undefined behavior for most types
pattern:
  - uninit().assume_init()
  - mem::uninitialized
tests:
  match: ['fn f() -> u32 { unsafe { MaybeUninit::uninit().assume_init() } }']
  no-match: ['fn f() -> u32 { let mut x = MaybeUninit::uninit(); x.write(1); unsafe { x.assume_init() } }']
---
id: dangling-cstring
language: rust
severity: error
message: the CString is dropped at the end of the statement, so $P dangles
pattern:
  - $P = CString::new($_).unwrap().as_ptr();
  - $P = CString::new($_).expect($_).as_ptr();
  - $P = CString::new($_)?.as_ptr();
tests:
  match: ['fn f(s: &str) { let mut p: *const i8 = CString::new(s).unwrap().as_ptr(); g(p); }']
  no-match: ['fn f(s: &str) { let c = CString::new(s).unwrap(); g(c.as_ptr()); }']
---
id: guard-dropped-immediately
language: rust
severity: error
message: '`let _` drops the guard of $M at once; give it a name'
pattern:
  - let _ = $M.lock();
  - let _ = $M.lock().unwrap();
tests:
  match: ['fn f(&self) { let _ = self.state.lock().unwrap(); update(); }']
  no-match: ['fn f(&self) { let _guard = self.state.lock().unwrap(); update(); }']
---
id: transmute-to-mutable
language: rust
severity: error
message: transmuting a shared reference to a mutable one is undefined behavior
pattern: transmute::<&$_, &mut $_>
tests:
  match: ['fn f(x: &Vec<u8>) -> &mut Vec<u8> { unsafe { mem::transmute::<&Vec<u8>, &mut Vec<u8>>(x) } }']
  no-match: ['fn f(x: &mut u32) -> &mut i32 { unsafe { mem::transmute::<&mut u32, &mut i32>(x) } }']
---
id: mutable-static
language: rust
severity: warning
message: every access to $N can be a data race; use an atomic or a lock
pattern: 'static mut ${N:identifier}:'
tests:
  match: ['static mut COUNT: u32 = 0;']
  no-match: ['static COUNT: AtomicU32 = AtomicU32::new(0);', "fn f(x: &'static mut u32) {}"]
---
id: formatted-shell-command
language: rust
severity: warning
message: the shell interprets the values that are formatted into this command
pattern: Command::new(${S:string}) $$$ .arg("-c").arg($... format! $...)
where: {S: '"(/usr)?(/bin/)?(ba|da|z)?sh"'}
not-containing: ;
tests:
  match: ['fn f(name: &str) { Command::new("sh").arg("-c").arg(format!("ls {name}")).status(); }']
  no-match: ['fn f(name: &str) { Command::new("ls").arg(name).status(); }']
