%YAML 1.2
--- !<tag:barectf.org,2020/3/config>
# The handler's six events, with a 64-bit cycle count.
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    clock-types:
      cycles:
        frequency: 1000000000
        $c-type: uint64_t
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: cycles
        $features:
          event-record:
            type-id-field-type: uint8
        event-record-types:
          kernel_enter:
            payload-field-type:
              class: structure
              members:
                - rank: uint32
                - threads: uint32
                - launch: uint64
          completion:
            payload-field-type:
              class: structure
              members:
                - queue: uint64
                - type: uint8
                - index: uint32
          rdma_post:
            payload-field-type:
              class: structure
              members:
                - queue: uint64
                - connection: uint32
                - opcode: uint8
                - bytes: uint64
                - flags: uint32
                - ordinal: uint64
          acknowledge:
            payload-field-type:
              class: structure
              members:
                - queue: uint64
                - count: uint64
          rearm:
            payload-field-type:
              class: structure
              members:
                - queue: uint64
          kernel_exit:
            payload-field-type:
              class: structure
              members:
                - how: uint8
