use anyhow::{Context, Result, bail};
use serde_json::Value;

/// YAML text or a JSON value. Text may be indented as a whole, and may hold several documents.
pub trait Manifest {
    /// Its documents, without the empty ones.
    fn documents(&self) -> Result<Vec<Value>>;

    /// Its only document.
    fn document(&self) -> Result<Value> {
        match <[Value; 1]>::try_from(self.documents()?) {
            Ok([document]) => Ok(document),
            Err(documents) => bail!("expected one document, found {}", documents.len()),
        }
    }
}

impl Manifest for str {
    fn documents(&self) -> Result<Vec<Value>> {
        let mut documents: Vec<Value> = serde_saphyr::from_multiple(&dedent(self)).context("invalid YAML")?;
        documents.retain(|document| !document.is_null());
        Ok(documents)
    }
}

impl Manifest for String {
    fn documents(&self) -> Result<Vec<Value>> {
        self.as_str().documents()
    }
}

impl Manifest for Value {
    fn documents(&self) -> Result<Vec<Value>> {
        Ok(vec![self.clone()])
    }
}

impl Manifest for Vec<Value> {
    fn documents(&self) -> Result<Vec<Value>> {
        Ok(self.clone())
    }
}

impl<T: Manifest + ?Sized> Manifest for &T {
    fn documents(&self) -> Result<Vec<Value>> {
        (**self).documents()
    }
}

/// The entry of `status.conditions` with this type, or null.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|entry| entry["type"] == type_).unwrap_or(&Value::Null)
}

/// A list's items; anything else has none.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string's text; anything else is empty.
pub(crate) fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}

/// `---` separates documents only in the first column.
fn dedent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.lines().flat_map(|line| [line.get(margin..).unwrap_or_default(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn indented_text_splits_into_documents() {
        let text = "
            a: {b: 1}
            ---
            # nothing
            ---
            c: |
              two
        ";
        assert_eq!(text.documents().unwrap(), [json!({"a": {"b": 1}}), json!({"c": "two\n"})]);
        assert!(text.document().is_err());
    }
}
