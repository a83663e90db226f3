//! What each MySQL failure means for a task.

use mysql::{DriverError, MySqlError};

use crate::error::Error;
use crate::sensitive::mask_personal;

/// Disk full, out of resources, too many connections, shutting down, lock waits, deadlock, killed, timed out.
const PASSING: [u16; 17] =
    [1021, 1037, 1038, 1040, 1041, 1053, 1114, 1129, 1203, 1205, 1213, 1226, 1317, 1927, 1969, 3024, 4031];
/// Bad values that the server reports outside SQLSTATE classes 22 and 23.
const BAD_DATA: [u16; 5] = [1265, 1364, 1366, 3819, 4025];

pub fn translate(error: mysql::Error) -> Error {
    let lost = |cause: &dyn std::fmt::Display| {
        Error::unavailable(format!("no connection to the server: {cause}"))
            .hint("check that it is up and reachable from this worker")
    };
    match error {
        mysql::Error::MySqlError(error) => from_server(error),
        mysql::Error::IoError(cause) if cause.kind() == std::io::ErrorKind::InvalidData => tls_refusal(&cause),
        mysql::Error::IoError(cause) => lost(&cause),
        mysql::Error::CodecError(cause) => lost(&cause),
        mysql::Error::DriverError(DriverError::CouldNotConnect(Some((_, cause, _)))) => lost(&cause),
        mysql::Error::DriverError(
            cause @ (DriverError::CouldNotConnect(_) | DriverError::ConnectTimeout | DriverError::Timeout),
        ) => lost(&cause),
        mysql::Error::TlsError(cause) => tls_refusal(&cause),
        mysql::Error::DriverError(cause) => Error::refused(cause),
        other => Error::bug(other),
    }
}

fn tls_refusal(cause: &dyn std::fmt::Display) -> Error {
    Error::refused(format!("TLS failed: {cause}")).hint("for a server older than TLS 1.2, add ?useSSL=false to the URL")
}

fn from_server(MySqlError { state, message, code }: MySqlError) -> Error {
    if PASSING.contains(&code) || state.starts_with("08") {
        Error::unavailable(format!("MySQL error {code}: {message}"))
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
