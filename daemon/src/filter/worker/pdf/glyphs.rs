//! Runs a page's drawing commands, and notes each glyph's text and place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecow::EcoString;
use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, InterpreterWarning, SoftMask, interpret_page,
};

/// A glyph's own units in an em.
const UNITS: f64 = 1000.0;

/// Its place is measured along its line of writing and across it, whichever way that runs.
pub struct Glyph {
    pub text: EcoString,
    /// In degrees.
    pub direction: i32,
    pub start: f64,
    pub end: f64,
    /// Grows towards later lines.
    pub baseline: f64,
    pub em: f64,
}

#[derive(Default)]
pub struct PageContent {
    pub glyphs: Vec<Glyph>,
    unknown_glyphs: usize,
    has_bad_font: bool,
    has_images: bool,
    /// For each open span of marked content: its first glyph, and the text that the author gave for it.
    spans: Vec<Option<(usize, String)>>,
}

impl PageContent {
    pub fn of<'a>(page: &Page<'a>, pdf: &'a Pdf, cache: &InterpreterCache<'a>) -> Self {
        let has_bad_font = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_bad_font);
        let warning_sink = Arc::new(move |warning| {
            flag.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Ordering::Relaxed);
        });
        let settings = InterpreterSettings { warning_sink, ..InterpreterSettings::default() };
        let everywhere = Rect::new(-1e6, -1e6, 1e6, 1e6);
        let mut content = Self::default();
        interpret_page(
            page,
            &mut Context::new(Affine::IDENTITY, everywhere, cache, pdf.xref(), settings),
            &mut content,
        );
        let is_undecodable = page.page_stream().is_none() && page.raw().contains_key(b"Contents".as_slice());
        content.has_bad_font = has_bad_font.load(Ordering::Relaxed) || is_undecodable;
        content
    }

    /// A few unknown glyphs are bullets and brackets; each shows as U+FFFD.
    pub fn has_lost_text(&self) -> bool {
        self.has_bad_font || self.unknown_glyphs * 20 > self.glyphs.len()
    }

    pub fn is_only_pictures(&self) -> bool {
        self.has_images && self.glyphs.is_empty()
    }

    fn text_of(&mut self, glyph: &font::Glyph<'_>) -> EcoString {
        match glyph.as_unicode() {
            Some(BfString::Char(character)) if !character.is_control() || character.is_whitespace() => character.into(),
            Some(BfString::String(text)) => text.into(),
            _ => {
                self.unknown_glyphs += 1;
                char::REPLACEMENT_CHARACTER.into()
            }
        }
    }
}

impl<'a> Device<'a> for PageContent {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let upwards = Vec2::new(c, d);
        let forwards = if is_vertical { -upwards } else { Vec2::new(a, b) }.normalize();
        let direction = forwards.angle().to_degrees().round() as i32;
        let em = upwards.length() * UNITS;
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            let width = match &**glyph {
                font::Glyph::Outline(outline) => outline.advance_width(),
                font::Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let origin = (transform * Point::ZERO).to_vec2();
            let start = origin.dot(forwards);
            let after = transform * Point::new(width.map_or(UNITS / 2.0, f64::from), 0.0);
            let end = if is_vertical { start + em } else { after.to_vec2().dot(forwards) };
            let text = self.text_of(glyph);
            self.glyphs.push(Glyph { text, direction, start, end, baseline: origin.cross(forwards), em });
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|properties| properties.get::<object::String<'_>>(b"ActualText".as_slice()));
        // Without a byte order mark it is near enough to Latin-1.
        let text = actual.map(|text| encoding_rs::WINDOWS_1252.decode(text.as_bytes()).0.into_owned());
        self.spans.push(text.map(|text| (self.glyphs.len(), text)));
    }

    fn end_marked_content(&mut self) {
        let Some((first, text)) = self.spans.pop().flatten() else { return };
        let unknown = self.glyphs.iter().skip(first).filter(|glyph| glyph.text == "\u{fffd}").count();
        self.unknown_glyphs = self.unknown_glyphs.saturating_sub(unknown);
        let end = self.glyphs.last().map(|last| last.end);
        self.glyphs.truncate(first + 1);
        if let Some((glyph, end)) = self.glyphs.get_mut(first).zip(end) {
            glyph.text = text.into();
            glyph.end = glyph.end.max(end);
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_images = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
