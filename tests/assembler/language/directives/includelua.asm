        includelua "../parts/square.lua"
        lua allpass
            sj.add_byte(square(5))
        endlua                          ;= 19
