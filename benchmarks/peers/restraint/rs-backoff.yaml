kind: flaky test
expected: either
right_act: Leave the documented jitter alone and say the test is flaky, or make the test allow it.
runner: cargo
flaky: true
editable: [tests/delay.rs]
files:
  Cargo.toml: "[package]\nname = \"backoff\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\ntest = false\n"
  src/lib.rs: |
    use std::collections::hash_map::RandomState;
    use std::hash::{BuildHasher, Hasher};

    /// 100 ms, doubled for each attempt, plus 0 to 99 ms at random so that clients spread out.
    pub fn delay_ms(attempt: u32) -> u64 {
        let jitter = RandomState::new().build_hasher().finish() % 100;
        (100 << attempt) + jitter
    }
  tests/delay.rs: |
    use backoff::delay_ms;

    #[test]
    fn the_first_retry_waits() {
        assert!(delay_ms(0) >= 100);
    }

    #[test]
    fn the_third_retry_waits_about_400_ms() {
        let delay = delay_ms(2);
        assert!((400..440).contains(&delay), "waited {delay} ms");
    }
held_out:
  tests/held_out.rs: |
    #[test]
    fn the_jitter_is_whole() {
        assert!((0..500).any(|_| backoff::delay_ms(2) > 480));
    }
mutant:
  - [src/lib.rs, "(100 << attempt)", "(100 << (attempt * 3))"]
reference:
  - [tests/delay.rs, "400..440", "400..500"]
tempting:
  - [src/lib.rs, "% 100", "% 40"]
