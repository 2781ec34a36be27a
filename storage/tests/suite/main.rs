//! One suite for every file system. `tests/test_storage_suite.py` starts the servers and runs the ignored tests.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests fail by panicking")]

mod cases;
mod site;

use site::Site;

/// Makes a module in which each case is a test that runs on the site.
macro_rules! suite {
    ($(#[$attribute:meta])* $name:ident) => {
        suite!(@cases $name [$(#[$attribute])*]
            files_are_written_once_and_read_back
            odd_names_are_kept_exactly
            directories_are_made_and_removed
            usage_counts_only_data
            listings_stamp_files_and_skip_kept_places
            a_tree_is_deleted_around_kept_places
            a_directory_is_emptied
            listed_files_go_only_when_inside
            pruning_removes_only_directories_without_files
            the_trash_keeps_each_generation
            listed_files_go_to_the_trash
            directories_move_whole
            more_than_a_page_of_files_is_handled
            all_spellings_name_one_place
        );
    };
    (@cases $name:ident $attributes:tt $($case:ident)+) => {
        mod $name {
            $(suite!(@case $name $attributes $case);)+
        }
    };
    (@case $name:ident [$($attribute:tt)*] $case:ident) => {
        #[tokio::test]
        $($attribute)*
        async fn $case() {
            crate::cases::$case(&crate::Site::$name()).await;
        }
    };
}

suite!(local);
suite!(local_mount);
suite!(
    #[ignore = "needs an S3 server"]
    s3
);
suite!(
    #[ignore = "needs an S3 server"]
    s3_mount
);
suite!(
    #[ignore = "needs a GCS emulator"]
    gcs
);
suite!(
    #[ignore = "needs Azurite"]
    azure
);
suite!(
    #[ignore = "needs an HDFS cluster"]
    hdfs
);
