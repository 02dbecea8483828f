#line 100
        db __LINE__                     ;= 64
        db __LINE__                     ;= 65
