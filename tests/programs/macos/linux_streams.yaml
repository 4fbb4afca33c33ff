  - Type: LinuxMaps
    Text: |
      102468000-10246c000 r-xp 00000000 08:01 1 /program
      170001000-170009000 rw-p 00000000 00:00 0 [stack]
  - Type: LinuxProcStatus
    Text: "Name: program\nTgid: 7\nPPid: 1\n"
  - Type: LinuxAuxv
    Content: 1900000000000000008c007001000000
  - Type: MemoryInfoList
    Memory Ranges:
      - {Base Address: 0x170001000, Allocation Protect: [], Region Size: 0x8000,
         State: [MEM_COMMIT], Protect: [PAGE_READ_WRITE], Type: []}
