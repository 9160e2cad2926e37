//! An array as a PNG picture, row by row from the top.

use std::io;
use std::io::Write;

use png::ColorType;
use taskfront_shaders::{Number, Shape, Value};

/// An array that can be shown.
pub struct Picture {
    size: [u32; 2],
    stride: usize,
    /// The type of an element's numbers, and how many it has.
    number: Number,
    channels: usize,
}

impl Picture {
    /// For a value of type `shape` that has so many `bytes`. An error is the end of a sentence about it.
    pub fn new(shape: &Shape, bytes: usize, width: Option<u32>) -> Result<Self, String> {
        let unfit = "is not an array of numbers, or of vectors of three or four, so it cannot be a picture";
        let Shape::List(element, stride, count) = shape else { return Err(unfit.into()) };
        let (number, channels) = match &**element {
            Shape::Number(number) => (*number, 1),
            Shape::List(inner, _, Some(count @ (3 | 4))) if let Shape::Number(number) = **inner => {
                (number, *count as usize)
            }
            _ => return Err(unfit.into()),
        };
        let pixels = count.unwrap_or((bytes / *stride as usize) as u32);
        let width = width.ok_or("needs a width to be a picture")?;
        if pixels == 0 || !pixels.is_multiple_of(width) {
            return Err(format!("has {pixels} elements, which are not whole rows of {width}"));
        }
        Ok(Self { size: [width, pixels / width], stride: *stride as usize, number, channels })
    }

    /// Vectors are colours, and so are words that `pack4x8unorm` has made opaque. Other numbers are greys, from the least to the greatest.
    pub fn write(&self, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let [width, height] = self.size;
        let elements = bytes.chunks(self.stride).take(width as usize * height as usize);
        let numbers =
            elements.clone().flat_map(|element| element.chunks(self.number.bytes()).take(self.channels));
        let values = numbers.map(|bytes| match self.number.decode(bytes) {
            Value::Integer(number) => number as f64,
            Value::Float(number) => number,
            other => f64::from(other == Value::Bool(true)),
        });
        // A cast saturates, and makes a NaN black.
        let scaled = |least: f64, most: f64| {
            Vec::from_iter(
                values.clone().map(|value| ((value - least) / (most - least) * 255.0).round() as u8),
            )
        };
        let is_packed = || elements.clone().all(|word| word[3] == u8::MAX);
        let (colour, pixels) = match self.channels {
            1 if self.number == Number::Unsigned && is_packed() => {
                (ColorType::Rgba, elements.flatten().copied().collect())
            }
            1 => {
                let finite = values.clone().filter(|value| value.is_finite());
                let (least, most) = finite
                    .fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)));
                (ColorType::Grayscale, scaled(least, most))
            }
            channels => {
                let colour = if channels == 3 { ColorType::Rgb } else { ColorType::Rgba };
                (colour, scaled(0.0, if self.number.is_float() { 1.0 } else { 255.0 }))
            }
        };
        let mut encoder = png::Encoder::new(out, width, height);
        encoder.set_color(colour);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        Ok(writer.finish()?)
    }
}
