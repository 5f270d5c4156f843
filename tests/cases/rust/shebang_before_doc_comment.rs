#! /** doc */ [a]
fn main() {}
