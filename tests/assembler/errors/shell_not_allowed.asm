        shellexec "echo hello"
