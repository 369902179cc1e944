//! Files of records.

use ndweave_io::recordio::{Reader, Writer};

use crate::ffi::*;

/// Starts a file. It replaces an old one only when the writer is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOWriterCreate(
    path: *const c_char,
    out: *mut RecordIOHandle,
) -> c_int {
    guard("MXRecordIOWriterCreate", || {
        give(out, Writer::create(text(path)?)?)
    })
}

/// Finishes the file, and frees the writer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOWriterFree(handle: RecordIOHandle) -> c_int {
    guard("MXRecordIOWriterFree", || {
        take::<Writer>(handle).map_or(Ok(()), |writer| writer.finish())
    })
}

/// Adds a record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOWriterWriteRecord(
    handle: RecordIOHandle,
    bytes: *const c_char,
    size: usize,
) -> c_int {
    guard("MXRecordIOWriterWriteRecord", || {
        behind_mut::<Writer>(handle)?
            .write(list(bytes.cast(), size)?)
            .map(drop)
    })
}

/// The byte at which the next record will start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOWriterTell(handle: RecordIOHandle, out: *mut usize) -> c_int {
    guard("MXRecordIOWriterTell", || {
        put(out, behind::<Writer>(handle)?.position() as usize)
    })
}

/// A reader, and the record that it read last.
struct Reading(Reader, Option<Vec<u8>>);

/// Opens a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOReaderCreate(
    path: *const c_char,
    out: *mut RecordIOHandle,
) -> c_int {
    guard("MXRecordIOReaderCreate", || {
        give(out, Reading(Reader::open(text(path)?)?, None))
    })
}

/// Frees a reader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOReaderFree(handle: RecordIOHandle) -> c_int {
    guard("MXRecordIOReaderFree", || free::<Reading>(handle))
}

/// The next record, which lasts until the reader's next one, or null at the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOReaderReadRecord(
    handle: RecordIOHandle,
    out: *mut *const c_char,
    size: *mut usize,
) -> c_int {
    guard("MXRecordIOReaderReadRecord", || {
        let Reading(reader, record) = behind_mut(handle)?;
        let (out, size) = (place(out)?, place(size)?);
        *record = reader.read()?;
        size.write(record.as_ref().map_or(0, Vec::len));
        out.write(
            record
                .as_ref()
                .map_or(std::ptr::null(), |it| it.as_ptr().cast()),
        );
        Ok(())
    })
}

/// Moves to the start of a record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOReaderSeek(handle: RecordIOHandle, position: usize) -> c_int {
    guard("MXRecordIOReaderSeek", || {
        behind_mut::<Reading>(handle)?.0.seek(position as u64);
        Ok(())
    })
}

/// The byte at which the next record starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXRecordIOReaderTell(handle: RecordIOHandle, out: *mut usize) -> c_int {
    guard("MXRecordIOReaderTell", || {
        put(out, behind::<Reading>(handle)?.0.position() as usize)
    })
}
