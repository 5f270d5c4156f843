// one
/// two
// three