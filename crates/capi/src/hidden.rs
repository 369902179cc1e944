//! Keeps the C functions of dependencies out of the exported names.
//!
//! `rustc` exports every `#[no_mangle]` function that is linked in, and after link-time optimisation
//! the linker cannot tell whose they are. But a name is hidden if any object says so. That holds in
//! every profile, so the check of the debug library's names speaks for the release one too.

#[cfg(target_os = "linux")]
std::arch::global_asm!(
    ".hidden crc_fast_checksum",
    ".hidden crc_fast_checksum_combine",
    ".hidden crc_fast_checksum_combine_with_params",
    ".hidden crc_fast_checksum_file",
    ".hidden crc_fast_checksum_file_with_params",
    ".hidden crc_fast_checksum_with_params",
    ".hidden crc_fast_clear_error",
    ".hidden crc_fast_crc32_iscsi",
    ".hidden crc_fast_crc32_iso_hdlc",
    ".hidden crc_fast_crc64_nvme",
    ".hidden crc_fast_digest_combine",
    ".hidden crc_fast_digest_finalize",
    ".hidden crc_fast_digest_finalize_reset",
    ".hidden crc_fast_digest_free",
    ".hidden crc_fast_digest_get_amount",
    ".hidden crc_fast_digest_get_state",
    ".hidden crc_fast_digest_new",
    ".hidden crc_fast_digest_new_with_init_state",
    ".hidden crc_fast_digest_new_with_params",
    ".hidden crc_fast_digest_reset",
    ".hidden crc_fast_digest_update",
    ".hidden crc_fast_error_message",
    ".hidden crc_fast_get_calculator_target",
    ".hidden crc_fast_get_custom_params",
    ".hidden crc_fast_get_last_error",
    ".hidden crc_fast_get_version",
);
