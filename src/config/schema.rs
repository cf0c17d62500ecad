//! The factory file's JSON Schema, for editors. It is made from the types that read the file.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;

use super::factory::Factory;

impl Factory {
    /// In draft 7, which every editor reads.
    pub fn schema() -> Schema {
        let settings = SchemaSettings::draft07().with_transform(RestrictFormats::default());
        settings.into_generator().into_root_schema_for::<Self>()
    }
}
