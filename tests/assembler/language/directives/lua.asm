        lua allpass
            sj.add_byte(6 * 7)
        endlua                          ;= 2A
