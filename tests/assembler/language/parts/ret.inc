        ret
