//! Email, over SMTP.

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, MessageBuilder};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{Message, SmtpTransport, Transport};

use super::{Alert, Channel, Failure, SEND_TIMEOUT};
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::project::{EmailSettings, SmtpSecurity};

pub struct Email {
    transport: SmtpTransport,
    envelope: MessageBuilder,
}

fn mailbox(text: &str) -> Result<Mailbox> {
    text.parse().map_err(|_| Error::invalid(format!("`{text}` is not an email address")))
}

impl Email {
    pub fn new(settings: &EmailSettings) -> Result<Email> {
        tls::provider();
        let transport = match settings.security {
            SmtpSecurity::Tls => SmtpTransport::relay(&settings.host),
            SmtpSecurity::StartTls => SmtpTransport::starttls_relay(&settings.host),
            SmtpSecurity::None => Ok(SmtpTransport::builder_dangerous(&settings.host)),
        };
        let mut transport = transport.map_err(Error::invalid)?.port(settings.port).timeout(Some(SEND_TIMEOUT));
        if let Some((user, password)) = &settings.login {
            transport = transport.credentials(Credentials::new(user.clone(), password.reveal()?));
        }
        let from = Message::builder().from(mailbox(&settings.from)?).message_id(None).header(ContentType::TEXT_PLAIN);
        let envelope = settings.to.iter().try_fold(from, |envelope, to| mailbox(to).map(|to| envelope.to(to)))?;
        Ok(Email { transport: transport.build(), envelope })
    }
}

impl Channel for Email {
    fn send(&self, alert: &Alert) -> Result<(), Failure> {
        let message = self.envelope.clone().subject(&alert.title).body(alert.text(|_| true)).map_err(Error::invalid)?;
        let Err(cause) = self.transport.send(&message) else { return Ok(()) };
        if let Some(refusal) = std::error::Error::source(&cause).and_then(|io| tls::refusal(io.downcast_ref()?)) {
            return Err(refusal.into());
        }
        let said = format!("SMTP: {cause}");
        Err(Failure::from(match cause.status().map(u16::from) {
            Some(535) => {
                Error::refused(said).hint("check the login; QQ and 163 take an authorisation code, not the password")
            }
            _ if cause.is_permanent() || cause.is_client() || cause.is_tls() => Error::refused(said),
            _ => Error::unavailable(said).hint("check `host`, `port` and `security`"),
        }))
    }
}
