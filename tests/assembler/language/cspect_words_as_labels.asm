        opt --zxnext=cspect
        nop                             ;= 00
Exit
Break
        exit                            ;= DD 00
