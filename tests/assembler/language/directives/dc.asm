        dc "ab", 1, "c"                 ;= 61 E2 01 E3
