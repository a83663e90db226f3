//! Email, over SMTP.

use lettre::message::header::ContentType;
use lettre::message::{Attachment, Mailbox, MessageBuilder, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{SmtpTransport, Transport};

use super::{Channel, Failure, Message, SEND_TIMEOUT};
use crate::connect::tls;
use crate::error::{Error, Kind, Result};
use crate::os::digest;
use crate::project::{EmailSettings, SmtpSecurity};

pub struct Email {
    transport: SmtpTransport,
    envelope: MessageBuilder,
    key: String,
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
        let from = MessageBuilder::new().from(mailbox(&settings.from)?);
        let envelope = settings.to.iter().try_fold(from, |envelope, to| mailbox(to).map(|to| envelope.to(to)))?;
        Ok(Email {
            transport: transport.build(),
            envelope,
            key: digest([&settings.host, &settings.from, &settings.to.join(",")]),
        })
    }
}

impl Channel for Email {
    fn key(&self) -> String {
        self.key.clone()
    }

    fn send(&self, message: &Message) -> Result<(), Failure> {
        let owners = message.called(|contacts| &contacts.email);
        match self.send_to(&owners, message) {
            // One address that is gone makes the server refuse them all.
            Err(failure) if failure.error.kind == Kind::Refused && !owners.is_empty() => {
                tracing::warn!("{}; it is sent again without the owners", failure.error);
                self.send_to(&[], message)
            }
            outcome => outcome,
        }
    }
}

impl Email {
    fn send_to(&self, owners: &[&str], message: &Message) -> Result<(), Failure> {
        let text = message.text(|_| true);
        let owners =
            owners.iter().filter_map(|owner| mailbox(owner).inspect_err(|error| tracing::warn!("{error}")).ok());
        // The same id lets a mailbox drop a second copy.
        let envelope = owners
            .fold(self.envelope.clone(), MessageBuilder::to)
            .message_id(Some(format!("<{}@dwtasks>", message.id())));
        let envelope = envelope.subject(text.lines().next().unwrap_or_default());
        let mut parts = MultiPart::alternative_plain_html(text.clone(), message.html(&text));
        if let [crate::alert::Alert { report: Some(report), .. }] = message.alerts {
            let json = ContentType::parse("application/json").map_err(Error::bug)?;
            parts = MultiPart::mixed()
                .multipart(parts)
                .singlepart(Attachment::new("report.json".into()).body(report.clone().into_bytes(), json));
        }
        let message = envelope.multipart(parts).map_err(Error::invalid)?;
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
