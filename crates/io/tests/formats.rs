//! Each format round-trips, and each parser survives damage. `fuzz/` searches for longer.

mod common;

use common::{canonical, check_file, check_location, opened};
use ndweave_array::{Array, DType, host};
use ndweave_io::store::Location;
use ndweave_io::{Archive, Format, Saved, read, write};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn arrays(dtypes: &'static [DType]) -> impl Strategy<Value = Array> {
    (select(dtypes), vec(0..4usize, 0..4), any::<u8>()).prop_map(|(dtype, shape, seed)| {
        let count = shape.iter().product::<usize>() * dtype.size();
        let mask = if dtype == DType::Bool { 1 } else { 0x3f };
        let bytes: Vec<_> = (0..count).map(|at| (at as u8 ^ seed) & mask).collect();
        host::from_bytes(&bytes, &shape, dtype).unwrap()
    })
}

/// Arrays, and a format that can hold them.
fn files() -> impl Strategy<Value = (Saved, Format)> {
    let named = btree_map("[a-c/.:\"\\\\ é\n]{0,6}", arrays(DType::REAL), 1..4)
        .prop_map(|named| Saved::Named(named.into_iter().rev().collect()));
    let several = prop_oneof![vec(arrays(DType::REAL), 0..4).prop_map(Saved::List), named];
    let formats = select(&[Format::Params, Format::Npz, Format::Safetensors][..]);
    let lone = arrays(DType::ALL).prop_map(|array| (Saved::from([array]), Format::Npy));
    prop_oneof![3 => (several, formats), 1 => lone]
}

fn written((saved, format): (Saved, Format)) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes, saved, format).unwrap();
    bytes
}

fn config() -> ProptestConfig {
    let default = ProptestConfig::default();
    let rng_seed = match default.rng_seed {
        RngSeed::Random => RngSeed::Fixed(5),
        chosen => chosen,
    };
    ProptestConfig {
        rng_seed,
        failure_persistence: None,
        ..default
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_written_is_read(file in files()) {
        let bytes = written(file.clone());
        prop_assert!(check_file(&bytes));
        prop_assert_eq!(Archive::new(opened(&bytes))?.format(), file.1);
        prop_assert_eq!(canonical(read(&bytes[..])?), canonical(file.0));
    }

    #[test]
    fn converting_gives_the_bytes_that_saving_does((saved, to) in files()) {
        // A lone array may be complex128, which safetensors lacks.
        let from = if to == Format::Npy { Format::Npz } else { Format::Safetensors };
        let source = written((saved.clone(), from));
        let (mut archive, mut bytes) = (Archive::new(opened(&source))?, Vec::new());
        archive.convert(&archive.find(None)?, &mut bytes, to, &|_| {})?;
        prop_assert_eq!(bytes, written((saved, to)));
    }

    #[test]
    fn a_truncated_file_is_refused_with_a_position(file in files(), cuts in vec(any::<Index>(), 8)) {
        let bytes = written(file);
        for cut in cuts {
            let bytes = &bytes[..cut.index(bytes.len())];
            prop_assert!(!check_file(bytes));
            prop_assert!(read(bytes).unwrap_err().message().contains("at byte"));
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_read_consistently(
        file in files(),
        changes in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\0\x01\xff019,'\"([{}])"[..])]), 8),
    ) {
        let sound = written(file);
        for pair in changes.chunks(2) {
            let mut bytes = sound.clone();
            for (at, byte) in pair {
                *at.get_mut(&mut bytes) = *byte;
                check_file(&bytes);
            }
        }
    }

    #[test]
    fn any_url_is_refused_or_understood(text in "(s3|S3a|hdfs|file|~)(://|:/|//|:///)[a1:@/.%\\[\\]é]{0,12}") {
        check_location(&text);
    }
}

#[test]
fn locations() {
    let parse = |text| Location::parse(text).unwrap();
    let hdfs = |authority: &str, path: &str| Location::Hdfs {
        authority: authority.into(),
        path: path.into(),
    };
    let (bucket, key) = ("b".into(), "a b/%20?#é".into());
    assert_eq!(parse("S3://b/a b/%20?#é"), Location::S3 { bucket, key });
    assert_eq!(parse("hdfs://host:9000/a"), hdfs("host:9000", "/a"));
    assert_eq!(parse("hdfs://[::1]:9000/a"), hdfs("[::1]:9000", "/a"));
    assert_eq!(parse("hdfs:///a"), hdfs("", "/a"));
    assert_eq!(parse("file:///a%20b"), Location::Local("/a b".into()));
    for path in ["hdfs/a", "s3", "s3-copy//a", "./s3://a", "a:b", "~x/a"] {
        assert_eq!(parse(path), Location::Local(path.into()));
    }
}

#[test]
fn a_safetensors_header_as_long_as_mxnets_magic_number() {
    let tensor = r#"{"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}"#;
    let bytes = common::safetensors(format!("{tensor:0$}", 0x112).as_bytes(), &[7]);
    let loaded = read(&bytes[..]).unwrap();
    assert_eq!(loaded.get("a").unwrap().to_vec::<u8>().unwrap(), [7]);
}
