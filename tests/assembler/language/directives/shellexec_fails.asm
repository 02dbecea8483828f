        shellexec "false"               ;= error
