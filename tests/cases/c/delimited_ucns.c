a\u{e9}b \u{000000000e9} 1\u{e9} \N{LATIN SMALL LETTER A WITH GRAVE}x
\u{} \u{e9 \U{e9} \u{1000000e9} \N{}
