        lua allpass
            local sizes = {}
            sj.add_byte(sizes[1] + 1)
        endlua
