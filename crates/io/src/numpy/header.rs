//! The text that describes a `.npy` array: a Python dict, which is parsed and never evaluated.

use ndweave_layout::{DType, Error, MAX_RANK, Result, Shape, Tuple, checked_size};

use crate::entry::{Contents, Entry, Placement, damaged, unsupported};

/// NumPy has no bfloat16. MXNet and ndweave give it this structured dtype there.
const BFLOAT16: &str = "[('bfloat16', '<u2')]";

/// NumPy's code for a dtype, without the byte order.
fn code(dtype: DType) -> String {
    let class = match dtype {
        DType::Bool => 'b',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_complex() => 'c',
        _ if dtype.is_signed() => 'i',
        _ => 'u',
    };
    format!("{class}{}", dtype.size())
}

pub(super) fn format(shape: &[usize], dtype: DType) -> String {
    let descr = match dtype {
        DType::BF16 => BFLOAT16.into(),
        _ if dtype.size() == 1 => format!("'|{}'", code(dtype)),
        _ => format!("'<{}'", code(dtype)),
    };
    let shape = Tuple(shape);
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}")
}

/// Parses the text, which lies at byte `start` and is followed by the values.
pub(super) fn parse(text: &[u8], start: u64) -> Result<(Entry, Placement)> {
    let end = start + text.len() as u64;
    let mut parser = Parser { rest: text, end };
    let (mut descr, mut order, mut shape) = (None, None, None);
    parser.expect("{")?;
    parser.items("}", &mut |parser| {
        let key = parser.string()?;
        parser.expect(":")?;
        match key {
            b"descr" => descr = Some(parser.descr()?),
            b"fortran_order" => order = Some(parser.boolean()?),
            b"shape" => shape = Some(parser.shape()?),
            _ => return Err(parser.unexpected("the keys descr, fortran_order and shape only")),
        }
        Ok(())
    })?;
    if !parser.rest.trim_ascii().is_empty() {
        return Err(parser.unexpected("nothing more"));
    }
    let (Some((kind, is_big_endian)), Some(is_column_major), Some(shape)) = (descr, order, shape)
    else {
        return Err(parser.unexpected("all of descr, fortran_order and shape"));
    };
    let place = Placement {
        is_big_endian,
        is_column_major: is_column_major && shape.len() > 1,
        ..Placement::at(end)
    };
    Ok((Entry::new(shape, kind), place))
}

struct Parser<'a> {
    rest: &'a [u8],
    /// The position in the file at which `rest` ends.
    end: u64,
}

impl<'a> Parser<'a> {
    fn damaged(&self, what: impl std::fmt::Display) -> Error {
        damaged(self.end - self.rest.len() as u64, what)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        self.damaged(format_args!("the header should have {wanted}"))
    }

    /// Passes any white space, and then `token` if it is next.
    fn accept(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let after = self.rest.strip_prefix(token.as_bytes());
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        match self.accept(token) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{token}`"))),
        }
    }

    /// Items with commas between them, and perhaps after the last, up to `close`.
    fn items(&mut self, close: &str, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.accept(close) {
            item(self)?;
            if !self.accept(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    /// A string, with any escapes left as they are.
    fn string(&mut self) -> Result<&'a [u8]> {
        // Python 2 marks Unicode strings.
        self.accept("u");
        let [quote @ (b'\'' | b'"'), inside @ ..] = self.rest else {
            return Err(self.unexpected("a string"));
        };
        let mut length = 0;
        while let Some(byte) = inside.get(length) {
            if byte == quote {
                self.rest = &inside[length + 1..];
                return Ok(&inside[..length]);
            }
            length += if *byte == b'\\' { 2 } else { 1 };
        }
        Err(self.unexpected("an end to this string"))
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = self.accept("True");
        match value || self.accept("False") {
            true => Ok(value),
            false => Err(self.unexpected("True or False")),
        }
    }

    fn extent(&mut self) -> Result<usize> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit());
        let (digits, rest) = self.rest.split_at(count.count());
        let value = String::from_utf8_lossy(digits).parse();
        let value = value.map_err(|_| self.unexpected("the length of an axis"))?;
        // Python 2 marks long integers.
        self.rest = rest.strip_prefix(b"L").unwrap_or(rest);
        Ok(value)
    }

    fn shape(&mut self) -> Result<Shape> {
        let mut shape = Shape::new();
        self.expect("(")?;
        self.items(")", &mut |parser| {
            if shape.len() == MAX_RANK {
                let what = format_args!("an array has more axes than the limit of {MAX_RANK}");
                return Err(unsupported(parser.end - parser.rest.len() as u64, what));
            }
            shape.push(parser.extent()?);
            Ok(())
        })?;
        checked_size(&shape).map_err(|error| self.damaged(error))?;
        Ok(shape)
    }

    /// The kind of element, and whether it is big-endian.
    fn descr(&mut self) -> Result<(Contents, bool)> {
        if self.accept(BFLOAT16) {
            return Ok((Contents::Dense(DType::BF16), false));
        } else if self.accept("[") {
            self.skip_list()?;
            return Ok((Contents::Foreign("structured".into()), false));
        }
        let text = String::from_utf8_lossy(self.string()?);
        let bare = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(&text);
        let is_it = |&&dtype: &&DType| dtype != DType::BF16 && code(dtype) == bare;
        let kind = match DType::ALL.iter().find(is_it) {
            Some(&dtype) => Contents::Dense(dtype),
            None if bare.starts_with('O') => Contents::Foreign("object".into()),
            None => Contents::Foreign(text.chars().take(32).collect()),
        };
        let is_big_endian = match text.chars().next() {
            Some('>') => true,
            Some('<') => false,
            _ => cfg!(target_endian = "big"),
        };
        Ok((kind, is_big_endian))
    }

    /// Passes the rest of a list, with whatever is nested in it.
    fn skip_list(&mut self) -> Result<()> {
        let mut depth = 1usize;
        while depth > 0 {
            match self.rest.first() {
                None => return Err(self.unexpected("`]`")),
                Some(b'\'' | b'"') => {
                    self.string()?;
                    continue;
                }
                Some(b'[') => depth += 1,
                Some(b']') => depth -= 1,
                Some(_) => {}
            }
            self.rest = &self.rest[1..];
        }
        Ok(())
    }
}
