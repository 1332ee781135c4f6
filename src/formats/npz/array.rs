//! One array of an archive.

use std::io::{BufReader, Read};

use npyz::{DType, NpyFile, NpyHeader, TypeChar};

use crate::error::{Error, Fault, Result, check_limit};
use crate::limits;

/// The magic string and the version come before the length of the header.
const MAGIC: &[u8] = b"\x93NUMPY";
const VERSION_BYTES: usize = 2;

/// That of an array of plain numbers is far shorter, and has one pair of brackets within its braces.
const LONGEST_HEADER: usize = 1 << 12;
const MOST_BRACKETS: usize = 2;

/// The bytes of a number may count among the factors of its size.
const WIDEST_TYPE: f64 = 1024.0;

const BUFFER: usize = 1 << 16;

pub(super) struct Array {
    pub(super) shape: Vec<usize>,
    strides: Vec<usize>,
    numbers: Vec<f64>,
}

pub(super) fn refusal(cause: impl ToString) -> Error {
    Error::Layout(cause.to_string())
}

/// Reads the header, once it is known that the parser would take little time and memory over it.
pub(super) fn header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = vec![0; MAGIC.len() + VERSION_BYTES];
    file.read_exact(&mut bytes)?;
    bytes.starts_with(MAGIC).then_some(()).ok_or_else(|| refusal("it is not a NumPy array"))?;
    let (mut length, width) = ([0; 4], if bytes[MAGIC.len()] == 1 { 2 } else { 4 });
    file.read_exact(&mut length[..width])?;
    let mut text = Vec::new();
    file.take(u64::from(u32::from_le_bytes(length)).min(LONGEST_HEADER as u64))
        .read_to_end(&mut text)?;
    if text.len() != u32::from_le_bytes(length) as usize
        || text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS
    {
        return Err(refusal(
            "its header is not that of an array of plain numbers; records are not supported",
        ));
    }
    let numbers = text
        .split(|byte| !byte.is_ascii_digit())
        .filter_map(|digits| str::from_utf8(digits).ok()?.parse::<f64>().ok());
    let size: f64 = numbers.map(|number| number.max(1.0)).product();
    if size > limits::ENTRIES as f64 * WIDEST_TYPE {
        return Err(Fault::Limit {
            what: "bytes in an array",
            found: size as u64,
            limit: (limits::ENTRIES * size_of::<f64>()) as u64,
        }
        .into());
    }
    Ok(NpyHeader::from_reader(&[&bytes, &length[..width], &text].concat()[..])?)
}

/// Whether an array is a single number or text, as remarks on a model are.
pub(super) fn is_remark(header: &NpyHeader) -> bool {
    let is_text = matches!(header.dtype(), DType::Plain(kind) if matches!(kind.type_char(), TypeChar::ByteStr | TypeChar::UnicodeStr));
    header.shape().is_empty() || is_text
}

impl Array {
    /// Memory grows with the numbers that are really there.
    pub(super) fn read(header: NpyHeader, file: impl Read) -> Result<Self> {
        check_limit(
            "numbers in an array",
            header.len().try_into().unwrap_or(usize::MAX),
            limits::ENTRIES,
        )?;
        let sizes = |sizes: &[u64]| sizes.iter().map(|&size| size as usize).collect();
        let (shape, strides, kind) =
            (sizes(header.shape()), sizes(header.strides()), header.dtype());
        let (mut file, mut numbers) = (BufReader::with_capacity(BUFFER, file), Vec::new());
        let mut unread = Some(NpyFile::with_header(header, &mut file));
        macro_rules! try_each {
            ($($type:ty: $widen:expr),*) => {$(
                match unread.take().map(NpyFile::try_data::<$type>) {
                    Some(Ok(data)) => data.into_iter().try_for_each(|number| number.map(|number| numbers.push($widen(number))))?,
                    Some(Err(other)) => unread = Some(other),
                    None => {}
                }
            )*};
        }
        // A whole number that `f64` cannot hold is refused as any number that is not finite is.
        let whole =
            |number: i128| if number as f64 as i128 == number { number as f64 } else { f64::NAN };
        try_each!(f64: f64::from, f32: f64::from, bool: f64::from, i8: f64::from, i16: f64::from, i32: f64::from);
        try_each!(u8: f64::from, u16: f64::from, u32: f64::from, i64: |n: i64| whole(n.into()), u64: |n: u64| whole(n.into()));
        if unread.is_some() {
            return Err(refusal(format_args!(
                "its type {} is not supported, nor are objects or sparse matrices; save it as float64 or float32",
                kind.descr()
            )));
        }
        // The archive checks its sum at the end.
        (file.read(&mut [0])? == 0)
            .then_some(Self { shape, strides, numbers })
            .ok_or_else(|| refusal("it is longer than its shape"))
    }

    pub(super) fn zero() -> Self {
        Self { shape: Vec::new(), strides: Vec::new(), numbers: vec![0.0] }
    }

    /// The array with its axes in these roles: of the state, of the action and of the next state.
    pub(super) fn with_roles(&self, roles: &[Role]) -> Table<'_> {
        let stride = |wanted| {
            roles
                .iter()
                .zip(&self.strides)
                .find(|(role, _)| **role == wanted)
                .map_or(0, |(_, &stride)| stride)
        };
        Table {
            numbers: &self.numbers,
            strides: [Role::State, Role::Action, Role::Next].map(stride),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    State,
    Action,
    Next,
}

/// A number for each transition. It is the same along an axis that the array lacks.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    numbers: &'a [f64],
    strides: [usize; 3],
}

impl Table<'_> {
    #[inline]
    pub(super) fn get(self, state: usize, action: usize, next: usize) -> f64 {
        self.numbers[state * self.strides[0] + action * self.strides[1] + next * self.strides[2]]
    }

    pub(super) fn is_by_transition(self) -> bool {
        self.strides[2] != 0
    }
}
