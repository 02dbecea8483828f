        abyte 2 "ab", 1                 ;= 63 64 03
        abytec 2 "ab"                   ;= 63 E4
        abytez 2 "ab"                   ;= 63 64 00
