"a"r#"b"# 1r"x" 'a'b'c' 'r"x" r#r"x" r"a"br"b" 1.0b"\"" c'x' "a"_ 1.r"\"
