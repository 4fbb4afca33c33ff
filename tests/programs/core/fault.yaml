--- !minidump
Streams:
  - {Type: SystemInfo, Processor Arch: AMD64, Platform ID: Linux}
  - Type: ThreadList
    Threads:
      - Thread Id: 7
        Context: CONTEXT
        Stack: {Start of Memory Range: 0x1000, Content: '00'}
  - Type: Exception
    Thread ID: THREAD
    Exception Record: {Exception Code: 11, Exception Address: 0x45}
    Thread Context: CONTEXT
