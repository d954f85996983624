//! Acquire and release, as a scope.

use std::rc::Rc;

use super::connection::Connection;
use super::handover::{AcquireGuard, Delivery, OnFailure};
use super::object::Object;
use super::{Link, Queue};
use crate::console::log;
use crate::error::{ErrorKind, Result};

/// Keeps a trait's hidden methods to this crate: no other can name or make one.
#[derive(Clone, Copy)]
pub struct Token(());

impl Token {
    pub(super) const NEW: Self = Self(());
}

/// What can be acquired: a [`SharedTexture`](super::SharedTexture), a
/// [`SharedBuffer`](super::SharedBuffer), a `&mut` to one, and tuples, arrays, slices and `Vec`s of those.
pub trait Shareable {
    /// What the work is given: the same tuple or array, of [`ClImage`](super::ClImage) and
    /// [`ClBuffer`](super::ClBuffer).
    type Acquired: Send + Sync + 'static;

    #[doc(hidden)]
    fn objects(&mut self, _: Token) -> Vec<&mut Object>;

    #[doc(hidden)]
    fn view(&self, _: Token) -> Self::Acquired;
}

impl<S: Shareable + ?Sized> Shareable for &mut S {
    type Acquired = S::Acquired;

    fn objects(&mut self, token: Token) -> Vec<&mut Object> {
        S::objects(self, token)
    }

    fn view(&self, token: Token) -> S::Acquired {
        S::view(self, token)
    }
}

impl<S: Shareable> Shareable for [S] {
    type Acquired = Vec<S::Acquired>;

    fn objects(&mut self, token: Token) -> Vec<&mut Object> {
        self.iter_mut().flat_map(|each| each.objects(token)).collect()
    }

    fn view(&self, token: Token) -> Self::Acquired {
        self.iter().map(|each| each.view(token)).collect()
    }
}

impl<S: Shareable> Shareable for Vec<S> {
    type Acquired = Vec<S::Acquired>;

    fn objects(&mut self, token: Token) -> Vec<&mut Object> {
        self[..].objects(token)
    }

    fn view(&self, token: Token) -> Self::Acquired {
        self[..].view(token)
    }
}

impl<S: Shareable, const N: usize> Shareable for [S; N] {
    type Acquired = [S::Acquired; N];

    fn objects(&mut self, token: Token) -> Vec<&mut Object> {
        self[..].objects(token)
    }

    fn view(&self, token: Token) -> Self::Acquired {
        self.each_ref().map(|each| each.view(token))
    }
}

macro_rules! shareable_tuple {
    ($($kind:ident $place:tt),*) => {
        impl<$($kind: Shareable),*> Shareable for ($($kind,)*) {
            type Acquired = ($($kind::Acquired,)*);

            fn objects(&mut self, token: Token) -> Vec<&mut Object> {
                [$(self.$place.objects(token)),*].into_iter().flatten().collect()
            }

            fn view(&self, token: Token) -> Self::Acquired {
                ($(self.$place.view(token),)*)
            }
        }
    };
}

shareable_tuple!(A 0, B 1);
shareable_tuple!(A 0, B 1, C 2);
shareable_tuple!(A 0, B 1, C 2, D 3);

impl Link {
    /// Gives `objects` to OpenCL for the length of `work`. When this returns, OpenGL has them
    /// back with all that the kernels wrote, even if `work` failed or panicked.
    ///
    /// Your own OpenGL calls must leave the objects alone meanwhile. The queue and the views are
    /// `Sync`, so `work` can share them among scoped threads. [`Error::other`] wraps its own errors.
    pub fn acquire<S: Shareable + ?Sized, T>(
        &self,
        objects: &mut S,
        work: impl FnOnce(&Queue, &S::Acquired) -> Result<T>,
    ) -> Result<T> {
        self.scope(objects, Delivery::Now, work)
    }

    /// The same, for a stream of frames. On the `copy` route it does not wait for the kernels:
    /// while they run, OpenGL is given each object as its *previous* call left it.
    ///
    /// Only objects of [`Writer::Kernels`](super::Writer::Kernels) fall behind like that. After the
    /// last frame, call [`Self::catch_up`].
    pub fn acquire_overlapped<S: Shareable + ?Sized, T>(
        &self,
        objects: &mut S,
        work: impl FnOnce(&Queue, &S::Acquired) -> Result<T>,
    ) -> Result<T> {
        self.scope(objects, Delivery::Overlapped, work)
    }

    /// Gives OpenGL what the last [`Self::acquire_overlapped`] wrote, if it lacks that.
    pub fn catch_up(&self, objects: &mut (impl Shareable + ?Sized)) -> Result<()> {
        for object in objects.objects(Token::NEW) {
            if let Some(staging) = &mut object.staging {
                staging.catch_up(&object.storage)?;
            }
        }
        Ok(())
    }

    fn scope<S: Shareable + ?Sized, T>(
        &self,
        objects: &mut S,
        delivery: Delivery,
        work: impl FnOnce(&Queue, &S::Acquired) -> Result<T>,
    ) -> Result<T> {
        self.connection.gl.check_earlier_calls()?;
        let mut scope = Scope::begin(self, objects)?;
        let outcome = work(self.queue(), &scope.view());
        let ended = scope.end(delivery);
        match (outcome, ended) {
            (Err(first), Err(second)) => {
                Err(first.kind().error(format!("{first}; and then {second}")))
            }
            (outcome, ended) => ended.and(outcome),
        }
    }
}

/// Acquired objects, which are released on drop if not before.
pub(super) struct Scope<S: Shareable> {
    open: Option<(S, AcquireGuard)>,
    connection: Rc<Connection>,
}

impl<S: Shareable> Scope<S> {
    pub fn begin(link: &Link, mut objects: S) -> Result<Self> {
        let mut list = objects.objects(Token::NEW);
        if !list.iter().all(|object| Rc::ptr_eq(&object.connection, &link.connection)) {
            return Err(
                ErrorKind::InvalidInput.error("a link cannot acquire another link's object")
            );
        }
        let guard = link.connection.gl.despite_earlier_calls(|| {
            AcquireGuard::begin(&link.connection, &mut list, OnFailure::FallBack)
        })?;
        Ok(Self { open: Some((objects, guard)), connection: link.connection.clone() })
    }

    /// The objects as kernels see them. They must be dropped before the scope ends.
    pub fn view(&self) -> S::Acquired {
        self.open.as_ref().expect("a scope ends once").0.view(Token::NEW)
    }

    pub fn end(&mut self, delivery: Delivery) -> Result<S> {
        let (mut objects, guard) = self.open.take().expect("a scope ends once");
        let (connection, mut list) = (&self.connection, objects.objects(Token::NEW));
        connection.gl.despite_earlier_calls(|| guard.end(connection, &mut list, delivery))?;
        Ok(objects)
    }
}

impl<S: Shareable> Drop for Scope<S> {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.open.is_some().then(|| self.end(Delivery::Now)) {
            log!("warning: {error}");
        }
    }
}
