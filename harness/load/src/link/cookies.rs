//! The cookies of one session, by which a load balancer keeps it on its replica. All come from, and go to, one origin.

use std::time::SystemTime;

use http::header::SET_COOKIE;

use crate::wire::text;

/// What RFC 6265 asks a client to hold for one origin.
const MOST_COOKIES: usize = 50;
const LONGEST_COOKIE: usize = 4096;

#[derive(Debug, Clone, Default)]
pub(super) struct Cookies {
    /// The value of the Cookie header.
    joined: String,
}

impl Cookies {
    /// Takes up what the head of a response sets for `path`.
    pub fn adopt(&mut self, head_text: &[u8], path: &str) {
        let headers = text::read_head(head_text).map(|head| head.headers).unwrap_or_default();
        headers
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .for_each(|line| self.set(line, path));
    }

    fn set(&mut self, line: &str, path: &str) {
        let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
        let Some((name, value)) = pair.split_once('=').map(|(name, value)| (name.trim(), value.trim())) else { return };
        let attribute = |wanted: &str| {
            let mut all = attributes.split(';').filter_map(|attribute| attribute.split_once('='));
            all.rfind(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
        };
        let is_elsewhere = attribute("path").is_some_and(|scope| scope.starts_with('/') && !covers(scope, path));
        if name.is_empty() || pair.len() > LONGEST_COOKIE || is_elsewhere {
            return;
        }
        let is_past =
            |date: &str| httpdate::parse_http_date(&date.replace('-', " ")).is_ok_and(|at| at < SystemTime::now());
        let has_expired = match attribute("max-age").and_then(|age| age.parse::<i64>().ok()) {
            Some(age) => age <= 0,
            None => attribute("expires").is_some_and(is_past),
        };
        let fresh = format!("{name}={value}");
        let others = self.joined.split("; ").filter(|held| held.split_once('=').is_some_and(|(held, _)| held != name));
        let kept: Vec<_> = others.take(MOST_COOKIES - 1).chain((!has_expired).then_some(fresh.as_str())).collect();
        self.joined = kept.join("; ");
    }

    /// Adds them to the header lines in `request`, which may hold a Cookie header of the user's own.
    pub fn write(&self, request: &mut Vec<u8>) {
        const NAME: &[u8] = b"\ncookie: ";
        if self.joined.is_empty() {
            return;
        }
        match memchr::memmem::find(request, NAME).map(|at| at + NAME.len()) {
            Some(at) => drop(request.splice(at..at, self.joined.bytes().chain(*b"; "))),
            None => [&NAME[1..], self.joined.as_bytes(), b"\r\n"].iter().for_each(|part| request.extend(*part)),
        }
    }
}

fn covers(scope: &str, path: &str) -> bool {
    path.strip_prefix(scope).is_some_and(|rest| scope.ends_with('/') || rest.is_empty() || rest.starts_with(['/', '?']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(set: &[&str], own: &str) -> String {
        let (mut cookies, mut request) = (Cookies::default(), format!("POST\r\n{own}").into_bytes());
        set.iter().for_each(|line| cookies.set(line, "/mcp?a"));
        cookies.write(&mut request);
        String::from_utf8(request).unwrap().replace("POST\r\n", "")
    }

    #[test]
    fn a_cookie_is_returned_until_it_is_replaced_or_removed() {
        assert_eq!(sent(&["a=1; Path=/; HttpOnly", "b=2; path=/mcp", "a=3"], ""), "cookie: b=2; a=3\r\n");
        assert_eq!(sent(&["a=1", "b=2", "a=; Max-Age=0", "b=; Expires=Thu, 01-Jan-1970 00:00:01 GMT"], ""), "");
        assert_eq!(sent(&["a=1; Path=/m", "b=2; Path=/admin", "bare"], ""), "");
        assert_eq!(sent(&["a=1"], "cookie: own=1\r\n"), "cookie: a=1; own=1\r\n");
    }
}
