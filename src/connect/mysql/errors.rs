//! What each MySQL failure means for a task.

use crate::error::Error;
use crate::sensitive::mask_personal;

/// Disk full, out of resources, too many connections, shutting down, lock waits, deadlock, killed, timed out.
const PASSING: [u16; 17] =
    [1021, 1037, 1038, 1040, 1041, 1053, 1114, 1129, 1203, 1205, 1213, 1226, 1317, 1927, 1969, 3024, 4031];
const PACKET_TOO_LARGE: u16 = 1153;
/// Bad values that the server reports outside SQLSTATE classes 22 and 23.
const BAD_DATA: [u16; 5] = [1265, 1364, 1366, 3819, 4025];

/// From an error packet, after its first byte.
#[cold]
pub fn from_packet(packet: &[u8]) -> Error {
    let Some((code, rest)) = packet.split_first_chunk() else { return super::wire::malformed() };
    let (state, message) = rest.strip_prefix(b"#").and_then(|rest| rest.split_at_checked(5)).unwrap_or((&[], rest));
    let (code, state, message) =
        (u16::from_le_bytes(*code), String::from_utf8_lossy(state), String::from_utf8_lossy(message));
    if code == PACKET_TOO_LARGE {
        return Error::refused(format!("MySQL error {code}: {message}"))
            .hint("a row is larger than the server's max_allowed_packet");
    }
    if PASSING.contains(&code) || state.starts_with("08") {
        // Only a lock that was not had, or a deadlock, is sure to have changed nothing.
        Error {
            in_doubt: ![1205, 1213].contains(&code),
            ..Error::unavailable(format!("MySQL error {code}: {message}"))
        }
    } else if BAD_DATA.contains(&code) || state.starts_with("22") || state.starts_with("23") {
        Error::failed(format!("MySQL error {code}: {}", without_value(&message)))
    } else {
        let error = Error::refused(format!("MySQL error {code}: {}", mask_personal(&message)));
        if state == "28000" { error.hint("check the user name and password") } else { error }
    }
}

/// Messages such as "Duplicate entry '…' for key 'k'" and "Incorrect date value: '…' for column c" quote the data.
fn without_value(message: &str) -> String {
    let Some(start) =
        ["entry '", "value: '", "value '"].iter().filter_map(|lead| Some(message.find(lead)? + lead.len())).min()
    else {
        return message.to_owned();
    };
    let end = message.rfind("' for ").filter(|&end| end >= start);
    format!("{}…{}", &message[..start], end.map_or("'", |end| &message[end..]))
}

#[cfg(test)]
mod tests {
    use super::without_value;

    #[test]
    fn data_is_taken_out_of_messages() {
        assert_eq!(without_value("Duplicate entry '张三' for ' for key 'name'"), "Duplicate entry '…' for key 'name'");
        assert_eq!(without_value("Truncated incorrect DOUBLE value: '张三'"), "Truncated incorrect DOUBLE value: '…'");
        assert_eq!(without_value("Data too long for column 'c' at row 1"), "Data too long for column 'c' at row 1");
    }
}
