%YAML 1.2
--- !<tag:barectf.org,2020/3/config>
# The reference event, with a 64-bit cycle count.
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
          post:
            payload-field-type:
              class: structure
              members:
                - qp: uint32
                - len: uint32
