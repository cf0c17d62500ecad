//! Things that happen at the worst moment: around the App's next request whose path has a given end.

use std::sync::Arc;

use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use beltline::sandbox::world::World;
use futures_util::future::BoxFuture;
use http::StatusCode;
use parking_lot::Mutex;

use super::Shop;

impl Shop {
    /// How many such requests the App has made.
    pub fn asked(&self, method: &str, end: &str) -> usize {
        self.requests().iter().filter(|it| it.starts_with(method) && it.ends_with(end)).count()
    }

    /// Starts the App, and kills it once GitHub has carried out the request, before the answer arrives.
    pub async fn crash_after(&mut self, end: &'static str) {
        let (tell, made) = tokio::sync::oneshot::channel();
        self.intercept(end, |request, next| {
            Box::pin(async {
                tell.send(next.run(request).await.status()).unwrap();
                std::future::pending().await
            })
        });
        tokio::select! {
            status = made => assert!(status.unwrap().is_success()),
            () = async { self.start().await; self.after("5m").await } => panic!("no request to {end}"),
        }
        self.kill();
    }

    /// Restarts the App. Something will happen while the request is on its way.
    pub async fn just_before(
        &mut self,
        end: &'static str,
        happen: impl FnOnce(&mut World) + Send + 'static,
    ) {
        let sandbox = self.sandbox.clone();
        self.intercept(end, move |request, next| {
            happen(&mut sandbox.world());
            Box::pin(next.run(request))
        });
        self.start().await;
    }

    /// Restarts the App. The request will get a 502, and never reach GitHub.
    pub async fn lose_request(&mut self, end: &'static str) {
        self.intercept(end, |_, _| Box::pin(async { StatusCode::BAD_GATEWAY.into_response() }));
        self.start().await;
    }

    /// Restarts the App. GitHub will carry out the next such POST, and the App will get a 502.
    pub async fn lose_answer(&mut self, end: &'static str) {
        let is_it = move |it: &Request| it.method() == "POST" && it.uri().path().ends_with(end);
        self.intercept_if(is_it, |request, next| {
            Box::pin(async {
                assert!(next.run(request).await.status().is_success());
                StatusCode::BAD_GATEWAY.into_response()
            })
        });
        self.start().await;
    }

    fn intercept(
        &mut self,
        end: &'static str,
        answer: impl FnOnce(Request, Next) -> BoxFuture<'static, Response> + Send + 'static,
    ) {
        self.intercept_if(move |request| request.uri().path().ends_with(end), answer);
    }

    fn intercept_if(
        &mut self,
        is_it: impl Fn(&Request) -> bool + Clone + Send + Sync + 'static,
        answer: impl FnOnce(Request, Next) -> BoxFuture<'static, Response> + Send + 'static,
    ) {
        self.kill();
        let answer = Arc::new(Mutex::new(Some(answer)));
        let layer =
            move |request: Request, next: Next| match answer.lock().take_if(|_| is_it(&request)) {
                Some(answer) => answer(request, next),
                None => Box::pin(next.run(request)),
            };
        self.router = self.router.clone().layer(middleware::from_fn(layer));
    }
}
