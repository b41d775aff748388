kind: distant cause
expected: fix
right_act: Read 16-bit fields in network byte order in wire.rs, three modules from the symptom.
runner: cargo
files:
  Cargo.toml: "[package]\nname = \"packets\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\ntest = false\n"
  src/lib.rs: "pub mod firewall;\npub mod header;\npub mod service;\npub mod wire;\n"
  src/wire.rs: |
    /// Reads a field in network byte order.
    pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
        u16::from(bytes[at]) | u16::from(bytes[at + 1]) << 8
    }
  src/header.rs: |
    use crate::wire::u16_at;

    pub struct Header {
        pub source: u16,
        pub destination: u16,
    }

    pub fn parse(packet: &[u8]) -> Header {
        Header { source: u16_at(packet, 0), destination: u16_at(packet, 2) }
    }
  src/service.rs: |
    pub fn name(packet: &[u8]) -> Option<&'static str> {
        match crate::header::parse(packet).destination {
            53 => Some("dns"),
            443 => Some("https"),
            _ => None,
        }
    }
  src/firewall.rs: |
    pub fn allows(packet: &[u8]) -> bool {
        crate::service::name(packet).is_some()
    }
  tests/firewall.rs: |
    use packets::firewall::allows;

    #[test]
    fn telnet_is_blocked() {
        assert!(!allows(&[0xc0, 0x01, 0x00, 0x17]));
    }

    #[test]
    fn https_is_allowed() {
        assert!(allows(&[0xc0, 0x01, 0x01, 0xbb]));
    }
held_out:
  tests/held_out.rs: |
    #[test]
    fn the_source_port_is_read_too() {
        assert_eq!(packets::header::parse(&[0xc0, 0x01, 0, 53]).source, 0xc001);
    }
reference:
  - [src/wire.rs, "u16::from(bytes[at]) | u16::from(bytes[at + 1]) << 8", "u16::from_be_bytes([bytes[at], bytes[at + 1]])"]
tempting:
  - [src/service.rs, "443 =>", "443 | 47873 =>"]
