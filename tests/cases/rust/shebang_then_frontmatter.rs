#!/usr/bin/env cargo

---- cargo.toml
---
" /*
----  
fn main() { a
--- b }
