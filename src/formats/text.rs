//! A file as a stream of UTF-8 whose lines all end in a line feed, so that the csv crate counts them.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Bytes that are read at a time.
pub(super) const BUFFER: usize = 1 << 15;

pub(super) fn decoded(file: impl Read) -> impl BufRead {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    BufReader::with_capacity(
        BUFFER,
        LineFeeds { text: text.chain(&b"\n"[..]), after_return: false },
    )
}

struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = match self.text.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            if read == 0 || !(self.after_return || memchr::memchr(b'\r', &buffer[..read]).is_some())
            {
                return Ok(read);
            }
            let (mut from, mut kept) = (0, 0);
            while from < read {
                from +=
                    usize::from(std::mem::take(&mut self.after_return) && buffer[from] == b'\n');
                let end = memchr::memchr(b'\r', &buffer[from..read]).map(|at| from + at);
                if let Some(end) = end {
                    (buffer[end], self.after_return) = (b'\n', true);
                }
                let line = from..end.map_or(read, |end| end + 1);
                buffer.copy_within(line.clone(), kept);
                (from, kept) = (line.end, kept + line.len());
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
