lexmill_module(reference base)
