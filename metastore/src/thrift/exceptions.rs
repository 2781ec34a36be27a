//! Translates an [`Error`] into the exception that Hive would throw.

use pilota::thrift::{ApplicationException, ApplicationExceptionKind};
use skep_idl::Exception::{self, *};
use skep_idl::hive::MetaException;
use skep_idl::{FastStr, Wire};

use super::message::Body;
use crate::error::Error;

/// What a method throws when it declares none of the exceptions that fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Misfit {
    Meta,
    /// For the few methods in which Hive lets an undeclared exception escape, and clients have come to expect that.
    Application,
}

/// The exceptions that fit, best first. A method can only throw one that it declares.
fn candidates(error: &Error) -> &'static [Exception] {
    match error {
        Error::NoSuchDatabase(_) => &[NoSuchObject, UnknownDb, InvalidOperation, InvalidObject],
        Error::NoSuchTable(_) => &[UnknownTable, NoSuchObject, InvalidOperation, InvalidObject],
        Error::DatabaseExists(_) | Error::TableExists(..) | Error::ObjectExists(_) => &[AlreadyExists],
        Error::DatabaseNotEmpty(..) | Error::RenameTargetExists(..) | Error::InvalidOperation(_) => &[InvalidOperation],
        Error::InvalidObject(_) => &[InvalidObject, InvalidOperation],
        Error::NoSuchObject(_) => &[NoSuchObject, InvalidOperation, InvalidObject],
        Error::InvalidPartition(_) => &[InvalidPartition, NoSuchObject, InvalidObject],
        Error::InvalidInput(_) => &[InvalidInput],
        Error::NoSuchLock(_) => &[NoSuchLock],
        Error::NoSuchTransaction(_) => &[NoSuchTxn],
        Error::SecretSetting(_) => &[ConfigValSecurity],
        Error::Modified { .. }
        | Error::Superseded(_)
        | Error::Locked(_)
        | Error::ReceiptExists
        | Error::InvalidArgument(_)
        | Error::Storage(_)
        | Error::Database { .. }
        | Error::Unavailable(_)
        | Error::OutcomeUnknown(_)
        | Error::Internal(_) => &[],
    }
}

/// The result that reports `error`, or an application exception if the method declares nothing that fits.
pub(super) fn throw(
    error: &Error,
    declared: &[(i16, Exception)],
    misfit: Misfit,
) -> Result<Body, ApplicationException> {
    // Clients reconnect and repeat a call whose message names certain Java exceptions, as users' text could.
    let message = FastStr::from(error.to_string().replace("Exception", "exception"));
    let mut fitting =
        candidates(error).iter().chain((misfit == Misfit::Meta || candidates(error).is_empty()).then_some(&Meta));
    match fitting.find_map(|wanted| declared.iter().find(|(_, exception)| exception == wanted)) {
        // All exceptions have the same shape.
        Some(&(id, _)) => {
            Ok(Body::default().field(MetaException::TYPE, id).value(&MetaException { message: Some(message) }).finish())
        }
        None => Err(ApplicationException::new(ApplicationExceptionKind::INTERNAL_ERROR, message)),
    }
}
