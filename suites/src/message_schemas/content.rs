//! Content blocks, and the parts that many messages share.

use super::shape::Shape::*;
use super::shape::*;
use super::{Definition, define};
use crate::prelude::Revision::*;

pub(super) const ROLE: Shape = Word(&["user", "assistant"]);
pub(super) const ID: Shape = Either(&[case("string", Text), case("integer", Integer)]);

pub(super) const ITEM_META: Part = optional("_meta", OBJECT).since(V2025_06_18);
pub(super) const TITLE: Part = optional("title", Text).since(V2025_06_18);
pub(super) const DESCRIPTION: Part = optional("description", Text);
pub(super) const MIME_TYPE: Part = optional("mimeType", Text);
pub(super) const ANNOTATED: Part = optional("annotations", ANNOTATIONS.shape).apart();
pub(super) const WITH_ICONS: Part = optional("icons", ICONS.shape).since(V2025_11_25).apart();

pub const ANNOTATIONS: Definition = define(
    "Annotations",
    Object(&[
        optional("audience", List(&ROLE)),
        optional("priority", Fraction),
        optional("lastModified", Text).since(V2025_06_18),
    ]),
);

pub const ICONS: Definition = define(
    "list of Icon",
    List(&Object(&[
        required("src", Text),
        MIME_TYPE,
        optional("sizes", TEXTS),
        optional("theme", Word(&["light", "dark"])),
    ])),
);

/// What a listed resource and a link to one have beside their URI and name.
pub(super) const RESOURCE_DETAILS: Shape =
    Object(&[TITLE, DESCRIPTION, MIME_TYPE, optional("size", Integer), ANNOTATED, WITH_ICONS, ITEM_META]);

pub(super) const RESOURCE_CONTENTS: Shape = All(&[
    Object(&[required("uri", Text), MIME_TYPE, ITEM_META]),
    Either(&[case("text", Object(&[required("text", Text)])), case("binary", Object(&[required("blob", Text)]))]),
]);

pub(super) const TEXT_BLOCK: Part = case("text", Object(&[required("text", Text), ANNOTATED, ITEM_META]));

/// Image and audio blocks in tool results and prompts, where the checks of their encoding judge the payload.
const MEDIA: Shape =
    Object(&[required("data", Text).apart(), required("mimeType", Text).apart(), ANNOTATED, ITEM_META]);

pub(super) const CONTENT_BLOCK: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        case("image", MEDIA),
        case("audio", MEDIA).since(V2025_03_26),
        case("resource", Object(&[required("resource", RESOURCE_CONTENTS), ANNOTATED, ITEM_META])),
        case("resource_link", All(&[Object(&[required("uri", Text), required("name", Text)]), RESOURCE_DETAILS]))
            .since(V2025_06_18),
    ],
);
